// Generics, unwinding and formatting, which give rustc's quoted names and debug records.
use std::collections::BTreeMap;

pub fn longest(words: &[&str]) -> Option<String> {
    let lengths: BTreeMap<usize, &str> = words.iter().map(|word| (word.len(), *word)).collect();
    lengths.values().last().map(|word| format!("«{word}»"))
}

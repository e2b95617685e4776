define i32 @twice(i32 %value) {
  %sum = add i32 %value, %valeu
  ret i32 %sum
}

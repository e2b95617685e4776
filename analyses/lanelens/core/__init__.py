"""What the analyses share: how they see a function, and the forms in which they answer."""

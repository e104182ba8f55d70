"""From a file's text to tokens: the lexer and the preprocessor."""

"""Models and policies as C99 that needs no heap and no library."""

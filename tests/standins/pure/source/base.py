VALUE = "base0"

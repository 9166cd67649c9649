"""Reading what a model meant, when its calls or its thinking are not in the form asked for."""

"""What a store knows of the training of the models that are checked or compared."""

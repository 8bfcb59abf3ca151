"""Batches and a loss for training on true texts and their hard negatives."""

"""The widget that explores a comparison."""

"""What is worth a look, and what a budget buys."""

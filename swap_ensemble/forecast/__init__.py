"""What budgets of votes and grades would deliver in a larger survey."""

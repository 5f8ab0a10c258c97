"""The only code that talks to Panoptes, Caesar and SQS."""

"""The service that runs a campaign unattended."""

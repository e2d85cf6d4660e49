"""The statistics that pilots and evaluation share."""

"""Dynamic programming for finite MDPs."""

"""Text as it is matched and as it is spoken. Training imports this too, so both agree."""

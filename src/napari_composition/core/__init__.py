"""What every task stands on: intake, settings, the stage runner and saving."""

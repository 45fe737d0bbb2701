"""From a command line to a run that is ready to dispatch. Nothing here spends anything."""

"""The ground that everything stands on. There is no focus stacking in it."""

"""Random combinations of the registered parts, each run at its planned minimum budget and watched from outside."""

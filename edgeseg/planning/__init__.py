"""Device profiles, and the planner that fits the pipeline into one."""

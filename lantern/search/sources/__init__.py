"""Where the commands come from. The planner decides where each source is asked."""

"""A briefing's budget, ranking and delivery. The features supply its sections."""

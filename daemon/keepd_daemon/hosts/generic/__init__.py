"""Any other agent."""

"""Reading results: the settings behind each point, and the quantities that figures and claims measure."""

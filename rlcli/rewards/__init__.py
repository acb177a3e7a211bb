"""What a learner is paid: given rewards, bonuses, and rewards that are learned."""

"""Real servers beside the broker: Apicurio and Kafka Connect."""

"""Real servers beside the broker: Apicurio, Kafka Connect, and moto in place of AWS."""

"""What a camera notes of its shooting: times, bracket marks and the order of its files."""

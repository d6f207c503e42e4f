"""DWT-SR, its two baselines, and the parts that they share."""

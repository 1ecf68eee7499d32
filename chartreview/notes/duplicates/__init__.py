"""Notes and charts that duplicate each other, exactly or nearly."""

"""The names of ZigZag's search engine that scripts use."""

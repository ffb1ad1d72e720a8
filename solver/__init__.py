"""Vertex Block Descent with augmented-Lagrangian rows and division planes. Private to almviz."""

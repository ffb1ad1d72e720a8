"""Speed and memory, each as a ratio within one run. `./dev bench` runs them."""

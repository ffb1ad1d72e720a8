"""Many runs at once: comparisons and scans."""

"""Many files, and nothing about sound: plan the jobs, hand them out, and keep the records."""

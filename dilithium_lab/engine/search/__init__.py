"""The Pareto front of RAM against time, among the schedules that an operation's options allow."""

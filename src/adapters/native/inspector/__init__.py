"""Runs inside LLDB or gdb, and answers the requests about values and breakpoints that their adapters get wrong."""

"""Programs with one fault each: does gcbpf find it, and does its advice help?"""

"""agentlab"""

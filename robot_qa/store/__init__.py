"""The knowledge that the running robot serves: its versions, and how files become one."""

"""What stands behind `Model`: its mechanisms, and ways to build, sample and print one."""

"""`verify`: whether another implementation of MDEM or IPPM answers as the reference does."""

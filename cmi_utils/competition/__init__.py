"""The Child Mind Institute's data set, from its raw tables to a submission."""

"""The intermediate representation: sorts, terms, C types, control-flow graphs and problems."""

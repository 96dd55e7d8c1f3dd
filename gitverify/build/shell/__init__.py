"""Works out what a build's shell scripts would do. Files live in memory, and no program starts."""

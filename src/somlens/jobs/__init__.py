"""Files and settings in, a result out: the one path that the commands and the app share."""

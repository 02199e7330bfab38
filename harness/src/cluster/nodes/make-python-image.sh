# shellcheck shell=sh
# make-python-image.sh COMMAND...: runs the command that builds an image, with the interpreter and its library added.
library=$(python3 -IS -c 'import os; print(os.path.dirname(os.__file__))')
"$@" "$(readlink -f "$(command -v python3)"):/usr/bin/python3" "$library"

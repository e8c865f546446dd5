# Writes FOLDER/bundle.c from page.js and page.css there. A file that is missing counts as empty.

set(code "#include \"export/html/document.h\"\n")

function(embed name file)
  file(TOUCH ${file})
  file(READ ${file} text HEX)
  file(SHA256 ${file} hash)
  string(REGEX REPLACE ".." "0x\\0," text "${text}")
  string(REGEX REPLACE ".." "0x\\0," hash "${hash}")
  string(APPEND code "static const unsigned char ${name}[] = {${text}0};\n"
    "const struct bundled_file bundled_${name} = {(const char *)${name}, {${hash}}};\n")
  set(code "${code}" PARENT_SCOPE)
endfunction()

file(MAKE_DIRECTORY ${FOLDER})
embed(script ${FOLDER}/page.js)
embed(style ${FOLDER}/page.css)
file(WRITE ${FOLDER}/bundle.c "${code}")

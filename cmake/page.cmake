# Joins the HTML report's sources into one page, as two strings around the place for its data.
set(page_folder ${PROJECT_SOURCE_DIR}/src/report/html/page)
# Each after those that it imports. They become one module, so their top-level names must differ.
set(page_scripts data dom csv filter charts table strip served_source embedded_source
                 timeline_picture timeline_details timeline_input timeline table_parts in_steps heat
                 point_labels findings health headline summary phases gpu_time ops roofline
                 matrix_ops modules memory ranks sections diff main)

file(GLOB page_files CONFIGURE_DEPENDS ${page_folder}/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})

set(script "")
foreach(name IN LISTS page_scripts)
  file(READ ${page_folder}/${name}.js text)
  string(REGEX REPLACE "import {[^}]*} from \"[^\"]*\";\n" "" text "${text}")
  string(APPEND script "${text}")
endforeach()
file(READ ${page_folder}/page.css style)
file(READ ${page_folder}/page.html page)
string(REPLACE "<link rel=\"stylesheet\" href=\"page.css\">" "<style>\n${style}</style>" page "${page}")
string(REPLACE "<script type=\"module\" src=\"main.js\">" "<script type=\"module\">\n${script}" page "${page}")
string(FIND "${page}" "\"DATA\"" data_start)
math(EXPR data_end "${data_start} + 6")
string(SUBSTRING "${page}" 0 ${data_start} before_data)
string(SUBSTRING "${page}" ${data_end} -1 after_data)

include(${CMAKE_CURRENT_LIST_DIR}/embed_text.cmake)
embed_text(${PROJECT_BINARY_DIR}/page_before_data.cpp kPageBeforeData "${before_data}")
embed_text(${PROJECT_BINARY_DIR}/page_after_data.cpp kPageAfterData "${after_data}")
set(page_source ${PROJECT_BINARY_DIR}/page_before_data.cpp ${PROJECT_BINARY_DIR}/page_after_data.cpp)

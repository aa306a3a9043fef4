# For sed -Ez: makes a page's links hold in PREFIX/share/doc/tenure, where all pages lie side by side.
s#\]\(docs/#](#g
s#\]\(\.\./(README|CHANGELOG)#](\1#g
s#\]\((\.\./)?examples#](@UP@/share/tenure/examples#g
s#\]\((\.\./)?(proto|client|runtime/native)/tenure/#](@UP@/include/tenure/#g
# Any other file of the source tree is not installed, so its link becomes plain text.
s#\[([^]]*)\]\((\.\./)?([a-z]+/[^)]*)\)#\1#g
s#@UP@#../../..#g

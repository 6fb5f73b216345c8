# shellcheck shell=sh
# ImageMagick: draws, blurs, rotates and encodes
under convert -size 500x500 gradient:red-blue -swirl 200 -draw 'circle 200,200 260,260' \
    \( +clone -blur 0x3 -rotate 30 \) -append -colors 64 -strip work.png
under convert work.png -resize 60% ppm:-

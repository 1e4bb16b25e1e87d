#!/usr/bin/env bash
# From Debian 12's packages, fills FOLDER/{speech,music,other} for `earsight train sed`,
# FOLDER/cutouts for `earsight train proposer`, and FOLDER/unheard, which nothing learns from, for
# benchmarks/sounds.py. Nothing is installed.
set -euo pipefail
export LC_ALL=C
mkdir -p "${1:?usage: fetch-training-media.sh FOLDER}"/{speech,music,other,cutouts,unheard/{speech,music},packages}
cd "$1/packages"
apt-get download asterisk-core-sounds-{en,es,fr,it,ru}-wav asterisk-moh-opsound-wav \
  colobot-common-sounds drascula-music fretsonfire-songs-muldjord frozen-bubble-data hyperrogue-music lincity-ng-data \
  scratch singularity-music sound-theme-freedesktop tuxpaint-stamps-default xmoto-data
for package in *.deb; do dpkg -x "$package" .; done
cd usr/share

# Copies every Nth of the paths on standard input into a folder.
take() {
  sort | awk -v n="$2" '(NR - 1) % n == 0' | while read -r path; do
    cp "$path" "../../../$1/${path//\//-}"
  done
}

find tuxpaint -name '*_desc*.ogg' -size +8k | take speech 8
prompts=$(find asterisk/sounds -name '*.wav' -size +40k | grep -vE 'silence|beep|tone|monkeys')
grep -v sounds/es <<<"$prompts" | take speech 5
grep sounds/es <<<"$prompts" | take unheard/speech 1
# FFmpeg cannot open most of the Savino tracks.
find hyperrogue games/xmoto -type f -name '*.ogg' -size +1000k | grep -v savino | take unheard/music 1
find asterisk/moh scummvm/drascula/audio games/{fretsonfire,singularity,lincity-ng/music} \
  games/frozen-bubble/snd -type f \( -name '*.ogg' -o -name '*.wav' \) -size +400k | take music 1
find games/colobot/music scratch/Media/Sounds/{'Music Loops',Instruments,Vocals} -type f \
  -size +20k | take music 1
# Unrelated sounds: leave out all that holds a voice, a tune or one of the network's own classes.
find tuxpaint/stamps/{animals,household} -name '*.ogg' |
  grep -vE '_desc|/dogs/|rooster' | take other 1
find games/lincity-ng/sounds -name '*.wav' |
  grep -E 'Blacksmith|Build|Click|Mine|Dirt|Industry|Mill|Pottery|Power|Rail|Raze|Recycle|Substation|Trafic|Window' |
  take other 1
find games/frozen-bubble/snd -name '*.ogg' -size -100k | grep -vE 'hurry|noh|lose|chatted' | take other 1
find sounds/freedesktop -type f -name '*.oga' | grep -vE 'audio-channel|alarm|phone' | take other 1
find tuxpaint/stamps/{animals,clothes,household,people,vehicles} -name '*.png' -size +15k |
  grep -vE 'cartoon|_mirror|insects' | take cutouts 1
cd ../../..
rm -r packages

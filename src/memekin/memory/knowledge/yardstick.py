"""Sentences about nothing, which show how close unrelated texts lie under an embedder.

That differs by embedder and by script: to an English one, all Chinese looks much alike.
"""

from memekin.memory.knowledge.documents import Document, Piece

_SENTENCES = (
    "The kettle had been painted green on one side.",
    "Nobody counted the gravel in the quarry.",
    "A long division leaves a remainder of four.",
    "Der Knopf ist hinter den Schrank gerollt.",
    "Im Moor wächst kaum noch Schilf.",
    "Diese Schraube passt nicht in das Gewinde.",
    "La cuerda estaba enrollada junto al pozo.",
    "Le couvercle de la boîte est un peu tordu.",
    "O musgo cobriu metade da pedra.",
    "Пуговица закатилась за старый шкаф.",
    "На болоте почти не осталось камыша.",
    "Этот винт не подходит по резьбе.",
    "水壶的一面被漆成了绿色。",
    "没有人数过采石场里的碎石。",
    "这个螺丝和螺纹对不上。",
    "ボタンが戸棚の後ろに転がっていきました。",
    "沼にはもう葦がほとんど生えていない。",
    "このネジは溝に合わないようです。",
    "단추가 낡은 장롱 뒤로 굴러갔다.",
    "늪에는 갈대가 거의 남지 않았습니다.",
    "تدحرج الزر خلف الخزانة القديمة.",
    "لم يبق في المستنقع إلا قليل من القصب.",
    "बटन पुरानी अलमारी के पीछे लुढ़क गया।",
    "दलदल में अब सरकंडे नहीं उगते।",
    "กระดุมกลิ้งไปอยู่หลังตู้เก่า",
    "ในบึงแทบไม่มีต้นกกเหลืออยู่",
)

YARDSTICK = Document("yardstick", "", tuple(map(Piece, _SENTENCES)))
